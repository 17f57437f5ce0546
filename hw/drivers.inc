// AIRSUM_RADIO_DRIVER(name) registers make_<name>_driver(), which hw/<name>/driver.cpp defines.
AIRSUM_RADIO_DRIVER(uhd)
AIRSUM_RADIO_DRIVER(soapy)
