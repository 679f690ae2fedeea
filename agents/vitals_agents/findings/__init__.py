"""What the index says about sessions: loops, outcomes and unused tools. No model is called."""
