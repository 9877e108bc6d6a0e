"""The model servers that Tellwhy is timed beside, and the load that is put on them."""
