"""Explained predictions, with intervals, for hydraulic and coastal engineers."""

import time

__version__ = "0.3.0"

# A source file modified after this time may differ from the module in memory.
IMPORT_TIME = time.time()
