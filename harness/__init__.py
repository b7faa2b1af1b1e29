"""What tests and benchmarks share: throwaway servers, INVENTED data and SIMULATED worlds."""
