"""Episodes, the batched loop, intervals and forecasts."""
