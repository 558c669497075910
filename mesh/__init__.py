"""The Agent Mesh protocol, sans-IO: identity, bundles, custody, routing and airtime."""
