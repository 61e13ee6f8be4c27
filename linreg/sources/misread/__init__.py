"""Recognise a frame that is not the data that the user meant, and say which call would mend it."""
