"""From formula text to terms: lexer, parser, syntax tree, term algebra. No data is seen here."""
