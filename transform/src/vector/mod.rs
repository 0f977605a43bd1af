//! The loop vectorizer.
