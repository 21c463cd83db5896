//! Drives the docker.
