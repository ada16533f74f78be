"""The test vectors in `spec/NAME/vectors/`: choosing, writing and replaying them."""
