"""Mixed models: `lmer` in linear/, `glmer` in generalized/, and here what they share."""
