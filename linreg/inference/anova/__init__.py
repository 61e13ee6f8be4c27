"""Tables that test terms: R's anova, drop1 and add1, and car's Anova."""
