# One value of an observation that is kept apart from the joined vectors, such as an image.
string name
uint64 serial  # Tells a bridge's readings apart. 0 in a Step.
uint8[] data   # Little-endian and row by row. The spec gives the shape and the dtype.
