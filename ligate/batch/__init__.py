"""Long runs of `ligate link`: in blocks that can be resumed, on processes or on Ray."""
