"""The parts of `compare` and `report`. They need nothing but Python's own library."""
