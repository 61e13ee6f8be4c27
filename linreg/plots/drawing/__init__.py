"""Draw panels from arrays, labels and pandas objects.

A panel is a function of an Axes and its data. `figure` lays out panels whose data is bound:

    figure([lambda ax: normal_qq(ax, standardized), lambda ax: cooks_distance(ax, distances)])

These modules import matplotlib, so the layers above import them only when they plot.
"""
