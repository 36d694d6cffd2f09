"""Conv-4's blocks on a CPU, where torch has no Winograd convolution and no fused pooling."""
