// Reads and writes amounts as people type them.

/** The API counts in ISO 4217's minor units. A browser's own figures differ for some currencies, such as HUF and IQD. */
const DECIMALS = {
  0: "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XAG XAU XBA XBB XBC XBD XDR XOF XPD XPF XPT XSU XTS XUA XXX",
  3: "BHD IQD JOD KWD LYD OMR TND",
  4: "CLF UYW",
};
const MOST_PER_GUEST = 1e9;

/** ISO 4217's currencies that are in use. A browser's own list has withdrawn ones too, which the rules refuse. */
export const CURRENCIES = `
  AED AFN ALL AMD XCG AOA ARS AUD AWG AZN BAM BBD BDT BHD BIF BMD BND BOB BRL BSD BTN BWP BYN BZD CAD CDF CHF CLP CNY COP CRC CUP
  CVE CZK DJF DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GEL GHS GIP GMD GNF GTQ GYD HKD HNL HTG HUF IDR ILS INR IQD IRR ISK JMD JOD
  JPY KES KGS KHR KMF KPW KRW KWD KYD KZT LAK LBP LKR LRD LSL LYD MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN MYR MZN NAD NGN
  NIO NOK NPR NZD OMR PAB PEN PGK PHP PKR PLN PYG QAR RON RSD RUB RWF SAR SBD SCR SDG SEK SGD SHP SLE SOS SRD SSP STN SVC SYP SZL
  THB TJS TMT TND TOP TRY TTD TWD TZS UAH UGX USD UYU UZS VED VES VND VUV WST XAF XCD XOF XPF YER ZAR ZMW ZWG`.trim().split(/\s+/);

/** @param {string} currency */
export function unitsOf(currency) {
  const unusual = Object.entries(DECIMALS).find(([, codes]) => codes.split(" ").includes(currency));
  return { currency, decimals: unusual ? Number(unusual[0]) : 2 };
}

/**
 * @param {number} amount In minor units.
 * @param {string} currency
 */
export function writeAmount(amount, currency) {
  const { decimals } = unitsOf(currency);
  return (amount / 10 ** decimals).toFixed(decimals);
}

/**
 * Reads such as `10`, `£12.50`, `12,5 €` and `1.500,00`. It returns minor units, or says what is wrong.
 * @param {string} typed
 * @param {string} currency
 * @returns {number | string}
 */
export function readAmount(typed, currency) {
  const { decimals } = unitsOf(currency);
  const example = `Type an amount such as ${writeAmount((decimals ? 10 : 1000) * 10 ** decimals, currency)}.`;
  const text = withoutCurrency(typed, currency).replace(/[.,][-–]$/, "");
  // A mark before three digits groups thousands, unless the currency has that many decimals.
  const parts = text.match(new RegExp(`^(.*?)(?:([.,])(\\d{0,${Math.max(2, decimals)}}))?$`));
  const [, whole, point, fraction = ""] = parts ?? [];
  const grouping = whole?.match(/^[1-9]\d{0,2}([.,'’ ])(?:\d{2,3}\1)*\d{3}$/)?.[1];
  if (!/\d/.test(text) || !(/^\d*$/.test(whole) || (grouping && grouping !== point))) return example;
  // Misreading this would ask a thousand times too much.
  if (decimals === 2 && /^\d+[.,]\d{3}$/.test(text)) {
    const [large, small] = [text.replace(/\D/, ""), text.slice(0, -1).replace(",", ".")];
    return `Do you mean ${small} or ${large}? Type it with two decimals at most, and no mark between the thousands.`;
  }
  if (/[1-9]/.test(fraction.slice(decimals))) return `${currency} has no decimals. ${example}`;
  const amount = Number(whole.replace(/\D/g, "") + fraction.slice(0, decimals).padEnd(decimals, "0"));
  if (amount === 0) return "The amount must be more than nothing. To ask for none, remove this rule.";
  if (amount > MOST_PER_GUEST) return "That is more than a guest can be asked for.";
  const step = currency === "MGA" ? 100 : decimals === 3 ? 10 : 1;
  return amount % step === 0 ? amount : `Cards take only multiples of ${writeAmount(step, currency)} ${currency}.`;
}

/**
 * Another currency's sign stays, and so is refused.
 * @param {string} typed
 * @param {string} currency
 */
function withoutCurrency(typed, currency) {
  const signs = ["symbol", "narrowSymbol"].map((currencyDisplay) => {
    const format = new Intl.NumberFormat([], /** @type {Intl.NumberFormatOptions} */ ({ style: "currency", currency, currencyDisplay }));
    return format.formatToParts(1).find((part) => part.type === "currency")?.value ?? "";
  });
  const plain = (/** @type {string} */ text) => text.normalize("NFKC").toUpperCase();
  return [currency, ...signs].reduce((text, sign) => text.replace(plain(sign), ""), plain(typed)).trim();
}
