# Lay out JSON so that a diff shows which value of which case changed. Every record.R ends with it.

# What fits in `width` stays on one line, and so does a vector of numbers. The rest is opened up.
write_readable <- function(json, path, width = 300) {
  json <- paste(json, collapse = "")
  pattern <- '"(?:[^"\\\\]++|\\\\.)*+"|[][{},]|[^][{},"\\s]+'
  tokens <- regmatches(json, gregexpr(pattern, json, perl = TRUE, useBytes = TRUE))[[1]]
  Encoding(tokens) <- "UTF-8"

  laid_out <- function(tokens, indent) {
    whole <- paste(tokens, collapse = "")
    opens <- tokens %in% c("[", "{")
    is_vector <- sum(opens) == 1 && tokens[opens] == "[" && all(nchar(tokens) < 30)
    if (nchar(whole) <= width || !any(opens) || is_vector) return(whole)
    head <- seq_len(which.max(opens))  # the key, if any, and the bracket
    inner <- tokens[-c(head, length(tokens))]
    depth <- cumsum(inner %in% c("[", "{")) - cumsum(inner %in% c("]", "}"))
    comma <- inner == "," & depth == 0
    deeper <- paste0(indent, " ")
    items <- vapply(split(inner[!comma], cumsum(comma)[!comma]), laid_out, "", deeper)
    paste0(
      paste(tokens[head], collapse = ""), "\n",
      paste0(deeper, items, collapse = ",\n"), "\n", indent, tokens[length(tokens)]
    )
  }
  writeLines(laid_out(tokens, ""), path)
}
