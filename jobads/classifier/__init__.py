"""The Milestone 2 model: training, storage, suggestions and the audit."""
