"""What the algorithms share: the contract, feature encoding and the model file."""
