"""What running a solved graph takes: multiply-adds, weights and live memory."""
