### Starting and reaching a gateway
