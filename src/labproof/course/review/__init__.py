"""The page of proofs that need a person."""
