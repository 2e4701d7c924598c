"""A network of storage nodes that routes rain over the terrain, calibrated to the solver."""
