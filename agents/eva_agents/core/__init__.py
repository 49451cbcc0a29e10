"""What an agent is, how it is scored in training, and the names of the built-in ones."""
