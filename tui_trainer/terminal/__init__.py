"""Terminal I/O: capability detection, frame encoding, input parsing, and a connection that may stall or drop."""
