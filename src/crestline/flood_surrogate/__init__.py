"""A learned surrogate of the 2-D solver: from gauge histories and forcing to flood maps."""
