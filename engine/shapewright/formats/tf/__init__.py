"""GraphDefs, MetaGraphs and SavedModels."""
