/** Why a plugin cannot be written or installed, in words for the user. */
export class PluginError extends Error {}
