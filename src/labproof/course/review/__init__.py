"""The page of proofs that need a person, and of answers that are alike."""
