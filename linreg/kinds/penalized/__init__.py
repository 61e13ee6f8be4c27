"""Ridge, the lasso and the elastic net: `glmnet`'s paths, and the choice of lambda."""
