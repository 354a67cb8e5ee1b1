# Class names by id. Two lists are matched by name.
uint8[] ids
string[] names
