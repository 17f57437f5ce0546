airsum_module(uhd drivers FILES module.cpp uhd_streams.* usrp.* PRIVATE airsum_streaming uhd::uhd)
