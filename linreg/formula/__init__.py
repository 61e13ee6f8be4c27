"""From formula text to terms: parser, syntax tree, term algebra. No data is seen here."""
