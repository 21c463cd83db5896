// No private key gets into a workspace, or into the arguments of another server's tool.

@id("no-private-keys")
@reason("The text holds a private key. Leave the key out.")
forbid (principal, action in [Action::"write", Action::"call_tool"], resource)
when { context.secrets.contains("private_key") };
