"""The compact network in 8-bit integers, on ONNX Runtime: the form in which a CPU runs it. Start at `network.py`."""
