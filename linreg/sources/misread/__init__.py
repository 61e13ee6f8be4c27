"""Recognise a frame that is not the data that the user meant, and say which call would mend it.

A fit applies these rules by one call, `check_columns` in `design/reading/misread.py`. `headers` is
asked earlier, of the frame itself and of a name that it lacks.
"""
