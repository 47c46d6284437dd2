from singable.annotation.tokenisation import Tokens, tokens_of

__all__ = ["Tokens", "tokens_of"]
