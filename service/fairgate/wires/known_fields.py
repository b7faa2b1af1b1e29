"""The fields of each protocol's body that only tune a call, and can neither hold nor fetch what cannot be masked.

Their texts are masked like any other. Each wire's `outline` marks the fields that need more care. A limit refuses the
rest. `tests/wires/test_known_fields.py` compares both with the types of the installed SDKs.
"""

from fairgate.fairness.cues.cue import words

_OF_ALL = words("stream temperature top_p top_k tool_choice service_tier metadata")
_OF_OPENAI = words(
    """
    frequency_penalty logit_bias moderation parallel_tool_calls presence_penalty prompt_cache_key prompt_cache_options
    prompt_cache_retention safety_identifier seed stop store stream_options top_logprobs user
    """
)
# These two take their own fields on any of the three routes.
_OF_VLLM = words(
    """
    add_generation_prompt add_special_tokens allowed_token_ids bad_words best_of cache_salt chat_template_kwargs
    continue_final_message echo enable_response_messages guided_choice guided_decoding_backend guided_grammar
    guided_json guided_regex guided_whitespace_pattern ignore_eos include_reasoning include_stop_str_in_output
    length_penalty logprob_token_ids media_io_kwargs min_p min_tokens mm_processor_kwargs priority prompt_logprobs
    repetition_detection repetition_penalty request_id return_prompt_text return_token_ids return_token_offsets
    return_tokens_as_token_ids return_weight_versions session_id skip_special_tokens spaces_between_special_tokens
    stop_token_ids stream_interval structured_outputs thinking_token_budget truncate_prompt_tokens truncation_side
    use_beam_search vllm_xargs watermarking
    """
)
_OF_LLAMA_CPP = words(
    """
    adaptive_decay adaptive_target backend_sampling cache_prompt dry_allowed_length dry_base dry_multiplier
    dry_penalty_last_n dry_sequence_breakers dynatemp_exponent dynatemp_range grammar id_slot json_schema lora
    max_tokens min_keep mirostat mirostat_eta mirostat_tau n_cache_reuse n_discard n_indent n_keep n_predict n_probs
    parse_tool_calls post_sampling_probs reasoning_budget_tokens reasoning_format repeat_last_n repeat_penalty
    response_format return_progress return_tokens samplers seed stop t_max_predict_ms thinking_budget_tokens
    thinking_forced_open timings_per_token top_n_sigma typical_p xtc_probability xtc_threshold
    """
)
# OpenRouter, DeepSeek, Qwen, Mistral and Ollama.
_OF_OTHER_SERVERS = words(
    """
    cache_control enable_thinking keep_alive models options provider random_seed reasoning route safe_prompt think
    thinking thinking_budget top_a transforms usage
    """
)
_SHARED = _OF_ALL | _OF_VLLM | _OF_LLAMA_CPP | _OF_OTHER_SERVERS

OF_A_CHAT = (
    _SHARED
    | _OF_OPENAI
    | words("function_call functions logprobs max_completion_tokens n prediction reasoning_effort verbosity")
)
OF_RESPONSES = (
    _SHARED
    | _OF_OPENAI
    | words(
        """
        access_programs background background_options betas context_management image include max_output_tokens
        max_tool_calls storage_routing text truncation
        """
    )
)
OF_MESSAGES = _SHARED | words(
    """
    anthropic_beta anthropic_version betas billing_policy context_management diagnostics fallback_credit_token
    fallbacks inference_geo output_config output_format server_timeout_minutes speed stop_sequences user_profile_id
    workspace_id
    """
)
