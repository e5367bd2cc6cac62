-- Both end before the lease does, so a frozen node holds no lock that stops a takeover.
SELECT set_config('statement_timeout', $1, true), set_config('idle_in_transaction_session_timeout', $1, true)
