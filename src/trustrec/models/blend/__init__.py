"""The default model: signals from trust and ratings, each weighted by a small learned network.

`signals` declares them all. `lists` and `ratings` each learn features, describe pairs by their
signals, and train the gates that weigh those. Both hear the people whom `circle` finds.
"""
