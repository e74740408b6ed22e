"""What a protocol compares: kernels under a classifier, and networks under Lightning."""
