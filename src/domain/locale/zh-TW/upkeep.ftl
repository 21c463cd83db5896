### Audit, doctor and backup
