"""Published formulas as plain vectorised functions, in SI units."""
