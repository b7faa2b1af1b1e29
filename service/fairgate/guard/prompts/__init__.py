"""What a target is asked for a variant: a prompt, a chat or the request itself. Start at `questions.py`."""
