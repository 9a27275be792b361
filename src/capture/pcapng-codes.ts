export const SECTION_HEADER = 0x0a0d0d0a;
export const INTERFACE_DESCRIPTION = 1;
export const OBSOLETE_PACKET = 2;
export const SIMPLE_PACKET = 3;
export const INTERFACE_STATISTICS = 5;
export const ENHANCED_PACKET = 6;

export const BYTE_ORDER_MAGIC = 0x1a2b3c4d;
export const OPTION_END = 0;

// Of an interface description.
export const OPTION_TIME_RESOLUTION = 9;
export const OPTION_FCS_LENGTH = 13;
export const OPTION_TIME_OFFSET = 14;

// Of a packet.
export const OPTION_FLAGS = 2;
export const OPTION_DROPPED_BEFORE = 4;

// Of an interface's statistics.
export const OPTION_DROPPED_BY_INTERFACE = 5;
export const OPTION_DROPPED_BY_SYSTEM = 7;
