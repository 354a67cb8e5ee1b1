# How a service call went. A refused call changes nothing.
uint8 NONE=0
uint8 LABEL_REFUSED=1
uint8 BAD_INPUT=2
uint8 BAD_SETTING=3
uint8 FAILED=4

uint8 code
string message  # the cause, then the fix
