# What the mapper knows beyond the map that has view's stamp.
Viewpoint view         # the latest frame in the map
ActionResult[<=1] result  # the latest result in the map; repeated until there is a newer one
int32[] cells_rc       # row, column, row, column ... of free cells next to unknown ones
float64 cell_m         # the map's resolution, which its own message rounds to 32 bits
float64 explored_m2
