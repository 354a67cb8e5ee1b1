<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS's own shared-memory segment holds 512 kB, less than one frame. What overflows it is
     resent only at the writer's next heartbeat, by default 3 s later. -->
<dds xmlns="http://www.eprosima.com">
  <profiles>
    <transport_descriptors>
      <transport_descriptor>
        <transport_id>large_shm</transport_id>
        <type>SHM</type>
        <segment_size>8388608</segment_size>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="ell" is_default_profile="true">
      <rtps>
        <userTransports><transport_id>large_shm</transport_id></userTransports>
      </rtps>
    </participant>
    <data_writer profile_name="ell" is_default_profile="true">
      <times>
        <heartbeatPeriod><sec>0</sec><nanosec>100000000</nanosec></heartbeatPeriod>
      </times>
    </data_writer>
  </profiles>
</dds>
