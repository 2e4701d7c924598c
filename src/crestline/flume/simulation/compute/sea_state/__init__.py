"""Regular and irregular waves: generation, absorption, return flow and statistics."""
