"""The app's screens. Each binds keys to engine calls, and passes the engine's views to widgets."""
