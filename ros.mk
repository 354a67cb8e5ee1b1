# ROS 2 targets. A sourced ROS 2 is used if there is one; otherwise, on Linux x86-64, pinned wheels.

ROS_RUN := VENV=$(VENV) tools/with_ros.sh

.PHONY: ros

ros: setup
	VENV=$(VENV) tools/build_ros.sh

# Elsewhere the tests that need ROS are skipped, and say so.
ifneq ($(ROS_DISTRO)$(filter Linux-x86_64,$(shell uname -s)-$(shell uname -m)),)
test: ros
endif
